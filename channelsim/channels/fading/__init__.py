"""What the fading models share: Gaussian paths, Clarke's Doppler process and shadowing."""
