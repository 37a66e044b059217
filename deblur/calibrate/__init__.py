"""What has to be measured before an image can be restored: the faults of its sensor, its lights and its PSF."""
