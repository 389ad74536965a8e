/* An assertion for code that runs both under check and in a fuzz target. */
#ifndef TEST_REQUIRE_H
#define TEST_REQUIRE_H

#define REQUIRE(property) ((property) ? (void)0 : require_failed(__FILE__, __LINE__, #property))

/* Defined in test/unit/main.c and in test/fuzz/fuzz.c. */
_Noreturn void require_failed(const char *file, int line, const char *property);

#endif
