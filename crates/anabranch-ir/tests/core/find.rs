//! Finding functions by name.

use anabranch_ir::{Function, parse};

fn shop() -> Function {
    let text = "module <module> {
        class Cart @ 1 {
            function Cart.total @ 3 {
                function Cart.total.<locals>.add @ 4 {
                }
            }
            function Cart.total @ 8 {
            }
        }
    }";
    parse(text).unwrap()
}

#[test]
fn a_name_may_be_written_in_several_ways() {
    let shop = shop();
    let line = |within: &Function, name| within.find(name).unwrap().info.first_line;
    assert_eq!(line(&shop, "Cart.total.<locals>.add"), 4);
    assert_eq!(line(&shop, "Cart.total.add"), 4);
    assert_eq!(line(shop.find("Cart").unwrap(), "total.add"), 4);
    assert_eq!(line(&shop, "Cart.total"), 8);
    assert_eq!(line(&shop, "Cart.total@3"), 3);
    assert_eq!(shop.find_all("Cart.total").unwrap().len(), 2);
}

#[test]
fn an_unknown_name_gets_the_nearest_ones() {
    let nearest = |name| shop().find(name).unwrap_err().nearest;
    assert_eq!(nearest("Cart.totl")[0], "Cart.total");
    assert_eq!(nearest("add")[0], "Cart.total.<locals>.add");
    assert_eq!(nearest("Cart.total@5")[..2], ["Cart.total@3", "Cart.total@8"]);
}
