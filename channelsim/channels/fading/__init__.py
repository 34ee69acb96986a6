"""What the fading models share: Gaussian noise, Clarke's Doppler process and shadowing."""
