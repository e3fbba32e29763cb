"""`opening` loads a model, `libraries` describe it in the one form of `fitted`, and `probing` tries it on the rows."""
