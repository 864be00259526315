from idsd.cli import main

main()
