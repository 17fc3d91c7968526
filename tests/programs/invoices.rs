//! Works out the due dates and late fees of invoices from their terms and a holiday calendar.

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
#[element(ord)]
struct Date {
    year: i32,
    month: u8,
    day: u8,
}

#[cl_fn]
impl Date {
    fn end_of_month(self) -> Self {
        let leap = self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0);
        let day = match self.month {
            2 => 28 + u8::from(leap),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            month => unreachable!("there is no month {month}"),
        };
        Self { day, ..self }
    }

    fn tomorrow(self) -> Self {
        match self {
            Self { year, month: 12, day: 31 } => Self { year: year + 1, month: 1, day: 1 },
            _ if self == self.end_of_month() => Self { month: self.month + 1, day: 1, ..self },
            Self { day, .. } => Self { day: day + 1, ..self },
        }
    }

    fn onwards(self) -> impl Iterator<Item = Date> {
        std::iter::successors(Some(self), |date| Some(date.tomorrow()))
    }

    fn is_weekend(self) -> bool {
        const OFFSETS: [i32; 12] = [0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4];
        let y = self.year - i32::from(self.month < 3);
        let days = y + y / 4 - y / 100 + y / 400 + OFFSETS[usize::from(self.month) - 1];
        matches!((days + i32::from(self.day)).rem_euclid(7), 0 | 6)
    }
}

#[derive(Clone, Copy, Element)]
enum Terms {
    OnReceipt,
    Net(u8),
    EndOfMonth,
}

#[derive(Clone, Copy, Element)]
struct Invoice {
    issued: Date,
    terms: Terms,
    cents: i64,
    paid: Option<Date>,
}

#[derive(Capture)]
struct Policy<'a> {
    today: Date,
    holidays: &'a [(u8, u8)],
    fees: &'a [(usize, i64)],
}

#[cl_fn]
impl Policy<'_> {
    fn is_open(&self, date: Date) -> bool {
        !date.is_weekend() && !self.holidays.contains(&(date.month, date.day))
    }

    fn assess(&self, &Invoice { issued, terms, cents, paid }: &Invoice) -> (Date, i64) {
        let nominal = match terms {
            Terms::OnReceipt => issued,
            Terms::Net(days) => issued.onwards().nth(days.into()).unwrap(),
            Terms::EndOfMonth => issued.end_of_month(),
        };
        let due = nominal.onwards().find(|&d| self.is_open(d)).expect("some day is a working day");
        let late = due.onwards().take_while(|d| *d < paid.unwrap_or(self.today)).count();
        let tier = self.fees.iter().rev().find(|(days, _)| late >= *days);
        (due, tier.map_or(0, |&(_, percent)| (cents * percent / 100).clamp(500, 20_000)))
    }
}

fn random_invoice(rng: &mut fastrand::Rng) -> Invoice {
    let issued = Date { year: rng.i32(2023..=2024), month: rng.u8(1..=12), day: rng.u8(1..=28) };
    let terms = rng.choice([Terms::OnReceipt, Terms::Net(30), Terms::EndOfMonth]).unwrap();
    let paid = issued.onwards().nth(rng.usize(..60)).filter(|_| rng.u8(..10) > 0);
    Invoice { issued, terms, cents: rng.i64(1000..500_000), paid }
}

fn with_rayon(invoices: &[Invoice], policy: &Policy) -> Vec<(Date, i64)> {
    invoices.par_iter().map(|invoice| policy.assess(invoice)).collect()
}

fn with_clvec(invoices: &[Invoice], policy: &Policy) -> cl_collections::Result<Vec<(Date, i64)>> {
    CLVec::from(invoices).map(cl!(|invoice| policy.assess(&invoice))).to_vec()
}

#[test]
fn invoices_fall_due_on_working_days_and_late_ones_pay_a_fee() {
    let mut rng = fastrand::Rng::with_seed(12);
    let invoices: Vec<Invoice> = (0..1000).map(|_| random_invoice(&mut rng)).collect();
    let policy = Policy {
        today: Date { year: 2025, month: 3, day: 1 },
        holidays: &[(1, 1), (5, 1), (12, 25), (12, 26)],
        fees: &[(1, 1), (14, 3), (45, 8)],
    };
    let expected = with_rayon(&invoices, &policy);
    crate::common::everywhere(|| assert_eq!(with_clvec(&invoices, &policy).unwrap(), expected));
    assert!((200..900).contains(&expected.iter().filter(|(_, fee)| *fee > 0).count()));
}
