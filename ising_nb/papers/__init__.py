"""The experiments behind each reproduced paper."""
