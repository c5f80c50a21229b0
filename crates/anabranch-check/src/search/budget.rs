//! The steps that a search may still take. A step is about one instruction.

pub(super) struct OutOfBudget;

pub(super) struct Budget(pub(super) usize);

impl Budget {
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), OutOfBudget> {
        let is_enough = steps <= self.0;
        self.0 = self.0.saturating_sub(steps);
        if is_enough { Ok(()) } else { Err(OutOfBudget) }
    }

    /// Lets `work` spend up to `limit` of this budget.
    pub(super) fn lend<T>(&mut self, limit: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let lent = limit.min(self.0);
        let mut part = Self(lent);
        let result = work(&mut part);
        self.0 -= lent - part.0;
        result
    }
}
