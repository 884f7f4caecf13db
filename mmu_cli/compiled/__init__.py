"""How numerical code is compiled, and the linear algebra that it calls."""
