"""Store clustering: from sales lines to stable, explained clusters in each market."""
