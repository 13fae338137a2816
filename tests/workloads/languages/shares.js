// Times its own phases: compiled code, a method, a callback from a builtin, and a sleep.
"use strict";
const fs = require("fs");

function cpuTime() {
    return Number(fs.readFileSync("/proc/thread-self/schedstat", "latin1").split(" ")[0]) / 1e6;
}

function spin(milliseconds) { // the spinning function
    let sum = 0;
    for (const end = cpuTime() + milliseconds; cpuTime() < end;) {
        for (let i = 0; i < 200000; i++)
            sum = (sum + i * i) % 1000003;
    }
    return sum;
}

function heavy() {
    spin(400);
}

class Parser {
    parse() {
        spin(200);
    }
}

function größe() {
    spin(100);
}

function each() {
    [1, 2].forEach(größe);
}

function nap() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
}

function main() {
    for (const phase of [heavy, new Parser().parse, each, nap]) {
        const start = cpuTime();
        phase();
        console.log(phase.name, cpuTime() - start);
    }
}

main();
