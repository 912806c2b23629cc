// One use of each part of the language that has its own mangling.
#include <compare>
#include <initializer_list>
#include <new>
#include <typeinfo>

template <class...> struct List {};
template <auto...> struct Values {};
template <class... T> void take(T&&...) {}
template <class T> T make();
template <class T> void by_const_reference(const T&) {}

struct Base { Base(int) {} virtual Base* self() { return this; } virtual ~Base() {} };
struct Other { virtual ~Other() {} long field; };
struct Middle : virtual Base { Middle() : Base(0) {} Middle* self() override { return this; } };
struct Last : Other, Middle { Last() : Base(0) {} Last* self() override { return this; } } last;
struct Heir : Base { using Base::Base; } heir(1);
struct [[gnu::abi_tag("one", "two")]] Tagged { Tagged() {} ~Tagged() {} } tagged;
enum class Color { red, green };
struct Point { int x, y; using type = int; static const int value = 1; struct In { static const int value = 2; };
  template <class> static int get() { return 0; } int method(int) const { return 0; } };
namespace { struct Hidden { static void call() {} }; }
static int internal(int x) { return x; }
thread_local Tagged per_thread;
inline const Point& temporary = Point{internal(1), 2};
auto [first, second] = Point{1, 2};
struct { struct { void call() {} } inner; } unnamed;
inline auto global_lambda = [](int, auto) {};
struct Defaults { int field = [] { return 1; }(); void call(int = [] { return 2; }()) {} };
int operator""_unit(unsigned long long) { return 0; }

void builtins(bool, char, signed char, unsigned char, wchar_t, char8_t, char16_t, char32_t, short, unsigned short,
              unsigned, long, unsigned long, long long, unsigned long long, __int128, unsigned __int128, float, double,
              long double, decltype(nullptr), _Float16, _Complex double, float [[gnu::vector_size(16)]], ...) {}
void declarators(int (*)[3], const char (&)[2][4], void (*const*)(int), void (*(*)(int))(char), int (*(&)())[3],
                 void (*(*)[2])(), int Point::*, int (Point::*)(int) const&, void (Point::*const&)() volatile&&,
                 int (Point::*)[2], void (*Point::*)(), void (&(*)())(), void (*(Point::*)())(), void (*)() noexcept,
                 void (Point::*)() const noexcept, const volatile int* __restrict*, int* (*)(), int (*)[],
                 List<void(), int[1], void() const, int* (), void (*[2])(), int (&())[2], int* const[2]>) {}
template <class T> void (*returns_function(T))(char) { return nullptr; }
template <class T> T (&returns_array(T (&array)[2]))[2] { return array; }
template <class T, int N, bool B> void sized(T (&)[N], T (&)[N + 1], void (*)() noexcept(B)) {}
template <template <class...> class C, class... T> void rebuilt(C<T...>, C<List<T, T...>...>) {}
template <class A, class B, class... T> void empty_pack(A&, B&, T&...) {}
template <class T, T N> void typed(Values<N>) {}
template <class T> T variable{};

struct Operators {
  template <class T> operator T*() const { return nullptr; }
  template <class T> operator List<T>() { return {}; }
  template <class T> Operators(T, T) {}
  template <class T> void operator<(T) {}
  template <class T> void operator<<(T) & {}
  template <class T> void operator>(T) && {}
  explicit operator bool() const volatile { return true; }
  auto operator<=>(const Operators&) const = default;
  void operator co_await() {}
  void operator->*(int) {}
  void operator,(int) {}
  static void* operator new[](std::size_t size) { return ::operator new(size); }
  static void operator delete(void*) {}
};

#define EXPRESSION(name, ...) \
  template <class T, class P, class... R> auto name(T t, P p, R... r) -> List<decltype(__VA_ARGS__)> { return {}; } \
  void use_##name() { name(1, (Point*)nullptr, 2, 3L); }
#define MEMBER(name, ...) \
  template <class T> auto name(T t) -> List<decltype(__VA_ARGS__)> { return {}; } \
  void use_##name() { name(Point{}); }
EXPRESSION(arithmetic, -t + ~t * +t / 2u % 3l - 4ull)
EXPRESSION(logic, !t && t > 1 || t <= 'c' || (t >> 1) != true)
EXPRESSION(steps, ++t, t--, t += 1, t <=> 2)
EXPRESSION(choice, t ? p : nullptr)
EXPRESSION(access, p->x + (*p).y + p[t].method(t) + p->*make<int Point::*>())
EXPRESSION(casts, static_cast<long>(t) + (char)t + T(t) + T() + T{t}, reinterpret_cast<T*>(p), const_cast<P>(p))
EXPRESSION(sizes, sizeof(T) + sizeof t + alignof(T) + sizeof...(R) + sizeof...(r))
EXPRESSION(allocation, new T, new T(t), ::new (p) T{t}, delete p, ::delete[] p)
EXPRESSION(array_allocation, new T[t])
EXPRESSION(throws, t ? throw t : 1, t ? throw : 1)
EXPRESSION(folds, (... + r), (r * ...), (t - ... - r), (r | ... | t))
EXPRESSION(calls, take(r...), take(make<R>()...), internal(t), take<T>(1))
EXPRESSION(floats, t + 1.5f + 2.5)
EXPRESSION(strings, t + "text")
EXPRESSION(braces, Point{t, t}, Point{.x = t})
EXPRESSION(pseudo_destructor, t.~T())
MEMBER(scoped, T::value + T::template get<T>() + typename T::type())
MEMBER(nested_scope, T::In::value)
MEMBER(address, &T::x, &t, t.Point::x)
MEMBER(destructor, t.~T())
template <class T> struct Trait { static const bool value = true; struct In { static const int value = 1; }; };
namespace space { template <class T> struct Trait : ::Trait<T> {}; template <class T> const int number = 1; }
template <class T> void traits(Values<Trait<T>::value, space::Trait<T>::value, space::number<T>>, T*, T*) {}
template <class T> auto named_operator(T t) -> decltype(t.operator<(1), t.operator bool()) { return true; }
template <class T> void later_parameter(T t, decltype(t)*, void (*)(decltype(t))) {}
template <class T> struct Box {
  int field;
  template <class U> auto with_this(U u) -> decltype(this->field + u) { return 0; }
  template <class U> requires(sizeof(T) <= sizeof(U)) void constrained(U) {}
  void trailing() requires(sizeof(T) > 1) {}
  friend void befriended(Box) requires(sizeof(T) > 1) {}
};

template <class T> concept Small = sizeof(T) < 16;
template <class T, class U> concept Like = sizeof(T) == sizeof(U);
template <Small T, Like<int>... U> void concepts(T, U..., Small auto) {}
template <class T> requires Small<T> && Like<T, int> void clause(T) requires Small<T*> {}
template <class T> requires requires(T t) { t + 1; typename List<T>; { t } noexcept -> Small; requires Small<T>; }
void requirements(T) {}

#ifdef __clang__
EXPRESSION(queries, noexcept(t + 1), typeid(T), typeid(t))
template <class T> void transformed(T, __remove_pointer(T), Values<__is_same(T, int)>) {}
template <int N> void bits(_BitInt(7), unsigned _BitInt(N), int __attribute__((address_space(1)))*) {}
void enabled(int x) __attribute__((enable_if(true, ""))) {}
struct Explicit { void call(this Explicit&, int) {} };
void use_clang() { transformed((int*)0, 1, {}); bits<9>(0, 0, nullptr); Explicit e; e.call(1); }
#endif

template <class T> inline auto locals(T t) {
  static Tagged once;
  { static Tagged once; }
  struct Local { void call(T) {} };
  Local().call(t);
  [](auto&& a, auto*, auto... rest) { [](T) {}(a); }(t, &t, 1, 'c');
  []<class U, int N, template <class...> class C, class... R>(U, Values<N>, C<R...>) {}(t, Values<1>(), List<int>());
  return [t](Local) mutable {};
}

void use() {
  int two[2], three[3];
  Point point;
  Operators operators(1, 2);
  Hidden::call(), unnamed.inner.call(), global_lambda(1, 'c'), Defaults().call();
  take(), take(two, point, 1, "text", use, &Point::method, per_thread, variable<int>, temporary);
  by_const_reference(use), by_const_reference(two), by_const_reference<const int>(1), by_const_reference<volatile int>(*two);
  returns_function(1), returns_array(two), sized(two, three, use), rebuilt(List<int, char>(), {});
  empty_pack(point, two), typed<long, 1>({}), traits<int>({}, two, two), named_operator(operators);
  later_parameter(1, two, nullptr), take(locals(1));
  take(Values<1, -2, 3u, 4l, 5ul, 6ll, 7ull, 'c', true, (short)8, Color::green, nullptr, (int*)nullptr>());
  take(Values<&use, &last, &Point::x, &Point::method>(), Values<Point{1, 2}>(), List<List<>>(), List<List<int>>());
  (void)(int*)operators, (void)operators.operator List<int>(), (void)(bool)operators;
  operators < 1, operators << 1, Operators(1, 2) > 1, operators <=> operators, operators.operator co_await();
  operators->*1, (operators, 1), Operators::operator new[](1), Operators::operator delete(nullptr);
  Box<int> box;
  box.with_this(1), box.constrained(1L), box.trailing(), befriended(box);
  concepts<int, int>(1, 2, 'c'), clause(1), requirements(1);
}
struct Flag { template <class F> Flag(F&) {} };
template <class F> void once(F&&) { auto run = [tag = tagged] {}; Flag flag(run); }
template <class... A, class B> void leading_pack(List<A...>, B) {}
void use_misread_by_gnu() { once(1), leading_pack(List<>(), 1); }
template <Point P> const Point* object() { return &P; }
auto object_address = object<Point{3, 4}>();
