//! Turns a panic into a failure that names the file and the function, so that the rest goes on.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use super::failure::Failure;

thread_local! {
    static LAST_PANIC: Cell<String> = const { Cell::new(String::new()) };
}

/// Keeps a panic's message and place for [`contain`], in place of printing them.
pub(super) fn install_hook() {
    panic::set_hook(Box::new(|panic| LAST_PANIC.set(panic.to_string().replace('\n', " "))));
}

pub(super) fn contain<T>(
    path: Option<&Path>,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let function = anabranch_ir::blame::take().map(|name| format!(" in `{name}`"));
        let message = format!(
            "internal error{}, which is a bug in Anabranch: {}",
            function.unwrap_or_default(),
            LAST_PANIC.take()
        );
        Err(path.map_or_else(|| Failure::new(&message), |path| Failure::in_file(path, &message)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_file_and_the_innermost_function() {
        let module = crate::parse("class Cart:\n    def total(self): pass\n").unwrap();
        let failure = contain::<()>(Some(Path::new("shop.py")), move || {
            anabranch_ir::blame::working_on(module.find("Cart.total")?, || panic!("a fault"))
        });
        let message = failure.unwrap_err().message().to_owned();
        assert!(message.starts_with("shop.py: internal error in `Cart.total`"), "{message}");
    }
}
