from phasefast._cli import main

main()
