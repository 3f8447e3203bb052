from gpumatrix.cli import main

main()
