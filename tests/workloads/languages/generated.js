// Makes functions without end, which the collector moves and frees. caller_N calls only callee_N.
"use strict";

const cpuTime = () => process.cpuUsage().user / 1e3;
for (let n = 0, end = cpuTime() + 500; cpuTime() < end; n++) {
    new Function(`
        function callee_${n}() {
            let kept = [];
            for (let i = 0; i < 4000; i++)
                kept[i % 500] = () => i;
            return kept;
        }
        return function caller_${n}() { return callee_${n}().length; }
        //# sourceURL=script_${n}`)()();
    if (n % 64 === 0)
        gc();
}
