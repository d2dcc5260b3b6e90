"""From syntax trees to checked programs, in which every name is resolved."""
