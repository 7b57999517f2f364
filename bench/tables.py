"""Results as Markdown tables."""


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
