"""What lies behind restride.torch. A gradient alone needs none of its compilers."""
