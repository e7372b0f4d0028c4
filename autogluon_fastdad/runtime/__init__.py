"""What every layer needs: deadlines, progress bars, option checks and saved-state versions."""
