"""What every layer needs: errors, progress, threads and the compiler's set-up."""
