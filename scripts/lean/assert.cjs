module.exports = (holds, message) => holds || require('node:assert')(holds, message);
