// JavaScript calls WebAssembly, which calls itself and then JavaScript again.
"use strict";

const sized = bytes => [bytes.length, ...bytes];
const text = word => sized([...Buffer.from(word)]);
const list = (...items) => [items.length, ...items.flat()];
const section = (kind, bytes) => [kind, ...sized(bytes)];
const body = (...code) => sized([0, ...code, 0x0b]);
const call = (index, parameter) => [0x20, parameter, 0x10, index];
const countDown = [0x03, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b];

// Function 0 is imported, 1 has a name, 2 has none, and 3 has only that of its export.
const code = new Uint8Array([
    0, 0x61, 0x73, 0x6d, 1, 0, 0, 0,
    ...section(1, list([0x60, 1, 0x7f, 0], [0x60, 3, 0x7f, 0x7f, 0x7f, 0])),
    ...section(2, list([...text("host"), ...text("back"), 0, 0])),
    ...section(3, list(0, 0, 1)),
    ...section(7, list([...text("run"), 0, 3])),
    ...section(10, list(body(...countDown), body(...countDown),
                        body(...call(1, 0), ...call(2, 1), ...call(0, 2)))),
    ...section(0, [...text("name"), ...section(1, list([1, ...text("count_down")]))]),
]);

function back(count) {
    let sum = 0;
    while (count--)
        sum = sum + count | 0;
    return sum;
}

function drive() {
    const {run} = new WebAssembly.Instance(new WebAssembly.Module(code), {host: {back}}).exports;
    // Each callee has a phase of its own, so that none can hide between the ticks.
    for (const counts of [[3e6, 1, 1], [1, 3e6, 1], [1, 1, 3e6]]) {
        for (const end = process.cpuUsage().user + 200e3; process.cpuUsage().user < end;)
            run(counts[0], counts[1], counts[2]);
    }
}

drive();
// Its names are read from outside, so it stays until it is told to go.
console.log("done");
require("fs").readSync(0, Buffer.alloc(1));
