from unsmudge.cli import main

main()
