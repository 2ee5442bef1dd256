"""What every call needs: checks, memory layout, threads and the plan cache."""
