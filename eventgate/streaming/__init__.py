"""What a stream needs besides the verdict function: routing, a memory of earlier windows, and a sink."""
