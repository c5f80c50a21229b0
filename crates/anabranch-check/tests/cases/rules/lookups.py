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
