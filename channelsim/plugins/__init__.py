"""Users' own code: finding what it imports, hashing it, and loading it on any worker."""
