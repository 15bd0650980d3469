"""Classical solvers. Each entry module is light, and loads its kernels when it runs."""
