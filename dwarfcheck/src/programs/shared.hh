namespace outer {
enum class Mode : char { Slow, Fast };
struct Widget {
  struct Part { int weight = 3; Widget *whole = nullptr; };
  static const int limit = 9;
  int count = 1;
  shared0 *opaque = nullptr;
  virtual int size() const { return count; }
  template <class T> APART T as(int n) const { return T(count + n + sink); }
  template <class T> int visit(T visitor) { return visitor.get(); }
  template <class F> int call(F function) { return function(); }
};
class Derived : public Widget {
  int Widget::*field = &Widget::count;
public:
  int size() const override { return this->*field + sink; }
};
template <class T, int N> struct Box {
  typedef T Item;
  struct Cursor { int at = N; Box *box = nullptr; };
  T items[N] = {};
  APART T first() const { sink = N; return items[0]; }
  Item last() const { return items[N - 1]; }
};
inline namespace inner {
APART inline int with_local(int n) {
  struct Local { int m; APART int get() const { return m + sink; } };
  static Local kept = { 4 };
  return Box<Local, 1>().first().get() + kept.m++ + n;
}
APART inline int with_lambda(int n) { return Widget().call([&] { return n + sink; }); }
}
}
