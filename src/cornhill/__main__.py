from cornhill.cli.app import main

main()
