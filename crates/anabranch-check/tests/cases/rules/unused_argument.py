import abc


def fetch(session, url, timeout):  # unused-argument: timeout
    return session.get(url)


def excused(f, _hint, *rest, **options):
    return f(lambda event: 0)


def stub(value): ...


def read_by_a_closure(f, value):
    return f(lambda: value)


def test_with_a_fixture(f, clean_database):
    assert f()


class Shape:
    def __init__(self, name):  # unused-argument: name
        self.sides = 0

    def scale(self, factor):  # unused-argument: factor
        return print(1)

    def draw(self, canvas):
        return print(1)

    def area(self, unit):
        raise NotImplementedError

    def __exit__(self, kind, error, trace):
        print(1)

    @classmethod
    def default(cls):
        return print(1)


class Square(Shape, abc.ABC):
    def draw(self, canvas):
        return print(2)
