// Calls as fast as it can, for so many seconds. Each function's name says who may call it.
"use strict";

function a_a_a(n) {
    return {n};
}

function a_a(n) {
    return a_a_a(n).n + 1;
}

function a_b(n) {
    return `${n}`.length;
}

function a(n) {
    return a_a(n) + a_b(n);
}

function b_a_a(n) {
    return -n;
}

function b(n) {
    return [n, n].map(function b_a(item) { return b_a_a(item) + n; }).length;
}

function cpuTime() {
    const {user, system} = process.cpuUsage();
    return (user + system) / 1e6;
}

function drive(seconds) {
    let rounds = 0, sum = 0;
    for (const end = cpuTime() + seconds; rounds % 16 || cpuTime() < end; rounds++) {
        for (let n = 0; n < 1000; n++)
            sum += a(n) + b(n);
    }
    console.log("rounds", rounds);
    return sum;
}

drive(Number(process.argv[2]));
