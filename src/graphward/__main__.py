from graphward.cli import main

main()
