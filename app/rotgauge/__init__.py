"""An OpenAI-compatible proxy that says why a long agent run went wrong, and since which turn."""
