// Spends its time in `early`, and after SIGUSR2 in `late`, which is compiled only then.
function early(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function late(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 37 + i) % 1000033;
  return sum;
}

let work = early;
process.on("SIGUSR2", () => { work = late; console.log("late"); });
(function turn() {
  work(2e6);
  setImmediate(turn);
})();
console.log("ready");
