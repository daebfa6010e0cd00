// A little of everything that an interpreter does: calls, arrays, objects, strings and regexes.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function countPrimes(limit) {
    var composite = [], count = 0;
    for (var n = 0; n < limit; n++) composite.push(false);
    for (n = 2; n < limit; n++) {
        if (composite[n]) continue;
        count++;
        for (var multiple = n * n; multiple < limit; multiple += n) composite[multiple] = true;
    }
    return count;
}

function sortAndSearch(size) {
    var items = [];
    for (var i = 0; i < size; i++) items.push({ id: (i * 7919) % size, name: "item " + i });
    items.sort(function (a, b) { return a.id - b.id; });
    return JSON.parse(JSON.stringify(items)).filter(function (item) {
        return /7\d$/.test(item.name.toUpperCase());
    }).length;
}

fibonacci(28) + countPrimes(400000) + sortAndSearch(15000);
