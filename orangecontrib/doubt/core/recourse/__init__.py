"""What would it take? The cheapest changes that give a row a wanted class."""
