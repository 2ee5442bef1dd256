"""Making stems sum to their mixture, with the remedy that suits the cause of their error."""
