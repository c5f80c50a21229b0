import contextlib
import enum
import io


class Quiet:
    def run(self):
        pass


class Loud:
    def run(self):
        raise TypeError("no")


class Both(Quiet, Loud):
    pass


class Plain(Quiet):
    pass


class Diamond(Both, Plain):
    pass


class Reversed(Loud, Plain):
    pass


def shared_base_keeps_its_place():
    Diamond().run()
    print("reached")


def first_base_wins():
    Reversed().run()
    print("never")  # unreachable


class Writer:
    def write(self, text):
        raise NotImplementedError


class Buffer(io.StringIO, Writer):
    pass


def library_base_supplies_the_method():
    Buffer().write("a")
    print("reached")


class Refusing(Quiet):
    def run(self):
        raise TypeError("no")


class Skipping(Refusing):
    def run(self):
        super(Refusing, self).run()
        print("reached")


class Kind(enum.Enum):
    A = 1
    B = 2
    C = 3


class Holder:
    class Kind(enum.Enum):
        A = 1
        B = 2

    def nested_class_in_an_annotation(self, kind: Kind):
        if kind is Holder.Kind.A:
            x = 1
        elif kind is Holder.Kind.B:
            x = 2
        return x


class Codec:
    @staticmethod
    def check():
        raise NotImplementedError

    def static_method_is_overridden(self):
        self.check()
        type(self).check()
        print("reached")


class Json(Codec):
    @staticmethod
    def check():
        pass


class Service:
    shared = Loud()

    def __init__(self):
        self.own, self.fixed = Loud(), Loud()

    def heir_replaces_the_attributes(self):
        self.shared.run()
        self.own.run()
        self.fixed.run()
        print("never")  # unreachable


class Live(Service):
    shared = Quiet()

    def __init__(self):
        super().__init__()
        self.own = Quiet()


class Handler:
    def handle(self):
        raise TypeError("no")


class Logging(Handler):
    def handle(self):
        super().handle()
        print("reached")


class Files(Handler):
    def handle(self):
        pass


class Application(Logging, Files):
    pass


class Strict:
    def __enter__(self):
        return self

    def __exit__(self, *details):
        return False

    @contextlib.contextmanager
    def guard(self):
        yield

    def heir_swallows_in_a_generator(self, text):
        with self.guard():
            number = int(text)
        return number  # unbound: number


class Lenient(Strict):
    def __exit__(self, *details):
        return True

    @contextlib.contextmanager
    def guard(self):
        with contextlib.suppress(ValueError):
            yield


def heir_swallows(manager: Strict, text):
    with manager:
        number = int(text)
    return number  # unbound: number
