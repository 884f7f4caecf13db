"""`python -m mmu_cli` is `mmu`."""

from mmu_cli.cli.main import main

if __name__ == "__main__":
    main()
