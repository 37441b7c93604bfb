//! Each line of the input goes through every command decoder and then through an exchange. All
//! that comes out must be JSON, and must replay.
#![no_main]

use crossbook_core::exchange::{Batch, Exchange, Record};
use crossbook_core::wire::resp::{Arguments, Subscription};
use crossbook_core::wire::{classic, v1};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut requests = vec![classic::add_pair("btc", "usd").unwrap()];
    let _ = Subscription::default().feed(input, 300, |text| requests.push(classic::message(text)));
    requests.extend(v1::batch(input, 8).unwrap_or_default());
    for line in input.split(|&byte| byte == b'\n').take(24) {
        requests.extend([v1::command(line, None).unwrap_or_else(|_| v1::stream_entry(line))]);
        requests.push(classic::message(line));
    }

    let mut exchange = Exchange::new(0);
    let outcome = exchange.apply(&mut Batch::from(requests), 1, Vec::new()).unwrap();
    let record = Record::decode(outcome.record.as_ref().unwrap().data().to_vec()).unwrap();
    let writer = v1::Writer::new(&record);
    let answers = (0..).map_while(|position| outcome.answer(position));
    let answers = answers.map(|(record, entries)| v1::answer(record, &entries).1);
    for json in answers.chain(record.entries(0).map(|entry| writer.event(&entry))) {
        serde_json::from_slice::<&serde_json::value::RawValue>(&json).unwrap();
    }
    classic::messages(&record, 0, u64::MAX, &mut Arguments::with_capacity(0));
    Exchange::new(0).replay(&record).unwrap();
    Exchange::restore(&exchange.freeze().encode()).unwrap();
});
