"""The policies that a study compares with, a file each."""
