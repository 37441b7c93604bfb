//! How long a market may be quiet before its silence is suspect.

const SECOND_NS: i64 = 1_000_000_000;
/// Even the busiest market gets this long.
const PATIENCE_MIN_NS: i64 = 15 * SECOND_NS;
/// Even the quietest market is checked after this long.
const PATIENCE_MAX_NS: i64 = 900 * SECOND_NS;
/// A market gets at least this, divided by the number of its updates so far.
const PATIENCE_UNKNOWN_NS: i64 = 240 * SECOND_NS;
/// How many times its longest recent pause a market may be quiet.
const PAUSES: i64 = 8;
/// A pause is remembered for between one and two of these.
const PERIOD_NS: i64 = 1800 * SECOND_NS;

/// The pauses between a market's updates.
#[derive(Clone, Debug, Default)]
pub(super) struct Pace {
    last_ns: i64,
    updates: i64,
    period_start_ns: i64,
    /// In this period, and in the one before.
    longest_pauses_ns: [i64; 2],
}

impl Pace {
    /// Notes an update.
    #[inline]
    pub fn note(&mut self, now_ns: i64) {
        if now_ns.saturating_sub(self.period_start_ns) > PERIOD_NS {
            (self.period_start_ns, self.longest_pauses_ns) =
                (now_ns, [0, self.longest_pauses_ns[0]]);
        }
        if self.updates > 0 {
            self.longest_pauses_ns[0] = self.longest_pauses_ns[0].max(self.quiet_ns(now_ns));
        }
        self.updates += 1;
        self.last_ns = now_ns;
    }

    /// Begins the present pause again, as after an outage that says nothing about the market.
    pub fn restart(&mut self, now_ns: i64) {
        self.last_ns = now_ns;
    }

    /// The length of the present pause.
    pub fn quiet_ns(&self, now_ns: i64) -> i64 {
        now_ns.saturating_sub(self.last_ns)
    }

    /// Whether the present pause is too long for this market.
    pub fn is_overdue(&self, now_ns: i64) -> bool {
        let usual = self.longest_pauses_ns[0].max(self.longest_pauses_ns[1]).saturating_mul(PAUSES);
        let patience = usual.max(PATIENCE_UNKNOWN_NS / self.updates.max(1));
        self.quiet_ns(now_ns) > patience.clamp(PATIENCE_MIN_NS, PATIENCE_MAX_NS)
    }
}
