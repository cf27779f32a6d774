from threadview.cli import main

main(prog_name="threadview")
