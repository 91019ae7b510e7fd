"""How the rest of the code asks a model about changed rows, whichever library made it."""
