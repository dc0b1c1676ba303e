"""What a visitor has and asks for, and what follows from it."""
