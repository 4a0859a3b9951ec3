import csv


def written(source):
    """The texts that the CSV gets, by column."""
    return {field.name: field.as_texts(field.cells) for field in source.written}


def rows_of(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))
