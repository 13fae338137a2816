// The main thread sleeps, and a worker spins.
import {once} from "node:events";
import {writeSync} from "node:fs";
import {Worker} from "node:worker_threads";

function dösen(cell) { // the dozing function
    writeSync(1, "ready\n");
    Atomics.wait(cell, 0, 0, 60000);
}

class Sleeper {
    wait() {
        const cell = new Int32Array(new SharedArrayBuffer(4));
        [1].forEach(() => dösen(cell));
    }
}

await once(new Worker("(function spin() { for (;;); })()", {eval: true}), "online");
new Sleeper().wait();
