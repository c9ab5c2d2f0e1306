"""What 05_cost times: floss beside its peers."""
