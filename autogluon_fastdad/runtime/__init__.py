"""What every layer needs: deadlines, free memory, progress bars, option checks and saved-state versions."""
