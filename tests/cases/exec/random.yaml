- call: random.hash hello
  returns: !sh printf hello | sha512sum | cut -c-128

- call: random.hash hello md5
  returns: !sh printf hello | md5sum | cut -c-32

- call: random.hash hello crc
  error: crc

- call: random.str_encode 'I am a string'
  returns: SSBhbSBhIHN0cmluZw==

- call: random.sample [a,b,c] 2
  returns: [!re "[abc]", !re "[abc]"]

- call: random.sample [a,b,c] 3 seed=word
  returns: !unordered [a, b, c]

- call: random.sample [a,b,c] 4
  error: size

- call: random.shuffle [1,2,3,4,5,6,7,8] seed=word
  returns: !unordered [1, 2, 3, 4, 5, 6, 7, 8]
