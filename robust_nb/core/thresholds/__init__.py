"""Every statistical threshold, with its derivation or calibration."""
