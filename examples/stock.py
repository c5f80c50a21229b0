"""The function in the README's picture."""


def count_stock(rows):
    total = 0
    for row in rows:
        try:
            count = int(row.count)
        except ValueError:
            continue
        if count < 0:
            return None
        total += count
    return total
